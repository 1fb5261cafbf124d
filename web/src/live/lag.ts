/**
 * Which viewsets are over a second behind. A view that is rerun trails the others by a moment after every write, and
 * under steady writes it never draws level. That is worth no mark, for as long as its results keep coming.
 */

export const LATE_MS = 1000;

export class Lag {
  /** Those that the last progress named, with when that began and the commit of their latest rows since. */
  private behind = new Map<string, { since: number; commit?: number }>();
  /** The progress of the last second. */
  private readonly recent: { commit: number; at: number }[] = [];
  /** The commit that was current a second ago. */
  private due = 0;
  private late = new Set<string>();

  isLate(viewset: string): boolean {
    return this.late.has(viewset);
  }

  rowsArrived(viewset: string, commit: number): void {
    const state = this.behind.get(viewset);
    if (state) state.commit = commit;
  }

  progressed(commit: number, stale: string[]): void {
    const now = performance.now();
    const isOld = (at: number) => now - at > LATE_MS;
    this.recent.push({ commit, at: now });
    for (let oldest = this.recent[0]; oldest && isOld(oldest.at); oldest = this.recent[0]) {
      this.due = oldest.commit;
      this.recent.shift();
    }
    this.behind = new Map(stale.map((id) => [id, this.behind.get(id) ?? { since: now }]));
    const late = [...this.behind].filter(([, state]) => isOld(state.since) && (state.commit ?? -1) < this.due);
    this.late = new Set(late.map(([id]) => id));
  }
}
