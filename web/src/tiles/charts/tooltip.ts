import type { TooltipComponentOption } from "echarts";

export interface TooltipLine {
  colour: string;
  name: string;
  text: string;
}

/** ECharts' own tooltip is a string of HTML. This one is built of nodes, so data stays text. */
export function tooltipContent(title: string, lines: TooltipLine[]): HTMLElement {
  const rows = lines.map(({ colour, name, text }) => {
    const swatch = element("i", "swatch");
    swatch.style.background = colour;
    return element("div", "", swatch, element("span", "", name), element("b", "", text));
  });
  return element("div", "tooltip", element("p", "", title), ...rows);
}

export const BARE_TOOLTIP: TooltipComponentOption = {
  confine: true,
  padding: 0,
  borderWidth: 0,
  backgroundColor: "transparent",
  transitionDuration: 0,
  extraCssText: "box-shadow: none",
};

function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}
