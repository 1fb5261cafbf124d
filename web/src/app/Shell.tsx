import "./shell.css";
import type { ComponentChildren } from "preact";
import { Icon } from "../ui/Icon";
import logo from "../ui/logo.svg";
import { address, Link } from "./router";
import { chooseTheme, type ThemeChoice, themeChoice } from "./theme";

interface Props {
  status?: ComponentChildren;
  account?: ComponentChildren;
  children: ComponentChildren;
}

export function Shell({ status, account, children }: Props) {
  return (
    <>
      <header class="top-bar">
        <nav aria-label="Main">
          <Link href="/" class="brand">
            <img src={logo} alt="" width={24} height={24} />
            <span>Milepost</span>
          </Link>
          {account && (
            <Link href="/" class={address.value.pathname === "/" ? "section current" : "section"}>
              Dashboards
            </Link>
          )}
        </nav>
        {status}
        <ThemeSwitch />
        {account}
      </header>
      <main>{children}</main>
    </>
  );
}

const THEMES: [ThemeChoice, string][] = [
  ["system", "System theme"],
  ["light", "Light theme"],
  ["dark", "Dark theme"],
];

function ThemeSwitch() {
  return (
    <fieldset class="theme-switch" aria-label="Theme">
      {THEMES.map(([choice, label]) => (
        <button
          key={choice}
          type="button"
          title={label}
          aria-label={label}
          aria-pressed={themeChoice.value === choice}
          onClick={() => chooseTheme(choice)}
        >
          <Icon name={choice} />
        </button>
      ))}
    </fieldset>
  );
}
