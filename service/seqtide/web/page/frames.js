// When the page is drawn.

/**
 * Returns a function that has `draw` run in the next frame. Nothing is drawn between a press and its click,
 * which would miss if the layout moved. A slider is the exception, since it acts while it is pressed.
 */
export function scheduler(draw) {
  let [frame, pressed, due] = [null, false, false];
  const run = () => {
    [frame, due] = [null, pressed];
    if (!pressed) draw();
  };
  const request = () => (frame ??= requestAnimationFrame(run));
  addEventListener("pointerdown", ({ target, button }) => {
    pressed = button === 0 && !target.matches("input[type=range], select");
  });
  for (const type of ["pointerup", "pointercancel", "blur"]) {
    addEventListener(type, () => {
      pressed = false;
      if (due) request();
    });
  }
  return request;
}
