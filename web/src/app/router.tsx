import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";

/** The address bar. */
export const address = signal(new URL(location.href));

addEventListener("popstate", () => {
  address.value = new URL(location.href);
});

export function navigate(target: string | URL): void {
  const url = new URL(target, location.href);
  if (url.href === location.href) return;
  if (url.pathname !== location.pathname) scrollTo(0, 0);
  history.pushState(null, "", url);
  address.value = url;
}

export function Link(props: { href: string; class?: string; children: ComponentChildren }) {
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(props.href);
  };
  return (
    <a href={props.href} class={props.class} onClick={follow}>
      {props.children}
    </a>
  );
}
