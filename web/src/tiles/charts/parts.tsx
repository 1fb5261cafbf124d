import { colourToken } from "./palette";

export function Swatch({ colour }: { colour?: number }) {
  return <i class="swatch" style={{ background: `var(--${colourToken(colour)})` }} />;
}

export function Notes({ notes }: { notes: string[] }) {
  return notes.length > 0 ? <footer class="tile-note">{notes.join(" · ")}</footer> : null;
}
