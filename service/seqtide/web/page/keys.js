// Shortcuts. Each does what a visible control does.
import { byId } from "./dom.js";

export function bindKeys() {
  document.onkeydown = (event) => {
    const { key, target } = event;
    if (key === "Escape" && !byId("detail").hidden) return byId("close").click();
    if (event.metaKey || event.ctrlKey !== event.altKey || target.matches("input:not([type=range]), select"))
      return;
    const item = target.closest("#patterns li");
    const focus = (row) => row?.firstChild.focus();
    const inList = item || target === document.body;
    const action = {
      "[": () => byId("earlier").click(),
      "]": () => byId("later").click(),
      "/": () => {
        byId("filter-box").open = true;
        byId("filters").elements.containing.focus();
      },
      ArrowDown: inList && (() => focus(item ? item.nextSibling : byId("patterns").firstChild)),
      ArrowRight: item && (() => byId("detail").focus()),
      ArrowUp: item && (() => focus(item.previousSibling)),
    }[key];
    if (!action) return;
    event.preventDefault();
    action();
  };
}
