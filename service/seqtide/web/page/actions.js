// What each control does to the state.
import { SETTINGS, isOn } from "./settings.js";
import { readState, same, writeState } from "./state.js";

/** `scene()` gives what is on screen. */
export function actionsOf(scene, redraw) {
  /** The segment is named even if the page chose it, since for another reader it might choose another. */
  function change(changes, gesture) {
    writeState({ segment: scene().segment, ...changes }, gesture);
    redraw();
  }

  /** A value that the list has anyway is no change. */
  function ask(name, value) {
    const { [name]: _, ...others } = readState().asked;
    const { kind } = SETTINGS[name];
    const published = scene().asking.published?.[name];
    const usual = { switch: isOn(published), items: [], number: "" }[kind] ?? published ?? "";
    change({ asked: same(value, usual) ? others : { ...others, [name]: value } });
  }

  const excluded = (but) => (readState().asked.exclude ?? []).filter((item) => item !== but);

  return {
    change,
    open: (steps) => change({ open: steps }),
    toggle: (steps) => change({ open: same(steps, readState().open) ? null : steps }),
    order: (order) => change({ order }),
    goTo: (at, gesture) => change({ at }, gesture),
    include: (item) => ask("exclude", excluded(item)),
    set: (name, value) => ask(name, name === "exclude" ? [...excluded(value), value].filter(Boolean) : value),
    replaceItem: (name, item, by) =>
      ask(name, name === "exclude" ? [...new Set([...excluded(item), by])] : by),

    clear() {
      const { rank, cohort } = readState().asked;
      change({ asked: { rank, cohort } });
    },

    toggleTrack(steps) {
      const { track } = readState();
      const others = track.filter((one) => !same(one, steps));
      change({ track: others.length < track.length ? others : [...track, steps] });
    },
  };
}
