/**
 * A double click counts once, unless the button has `data-repeats`. After a quick reply its second half would
 * hit whatever has taken the button's place: Resume after Pause, or Close on a token that is shown only once.
 */
export function countDoubleClicksOnce() {
  document.addEventListener(
    "click",
    (event) => {
      if (event.detail < 2 || !(event.target as Element).closest(".button:not([data-repeats])")) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
}
