// Switch the frames of the explorers that book/_ext/pursuitbook/site/explorers.py renders.

function initializeExplorer(explorer) {
  const manifest = JSON.parse(explorer.querySelector("script").textContent);
  const fields = explorer.querySelectorAll("input, select");
  const getFrameUrl = (frameIndex) => `${manifest.framesUrl}/${frameIndex}.webp`;

  function showSelectedFrame() {
    let frameIndex = 0; // row-major: the last control varies fastest
    for (const [controlIndex, field] of fields.entries()) {
      const { texts } = manifest.controls[controlIndex];
      frameIndex = frameIndex * texts.length + Number(field.value);
      if (field.type === "range") {
        field.setAttribute("aria-valuetext", texts[field.value]);
        field.nextElementSibling.textContent = texts[field.value];
      }
    }
    explorer.querySelector("img").src = getFrameUrl(frameIndex);
    explorer.querySelector(".explorer-note").textContent = manifest.notes[frameIndex];
  }

  function preloadFrames() {
    for (const frameIndex of manifest.notes.keys()) {
      new Image().src = getFrameUrl(frameIndex);
    }
  }

  explorer.addEventListener("focusin", preloadFrames, { once: true });
  explorer.addEventListener("input", showSelectedFrame);
  // On a history traversal the browser restores the controls without an input event. It may do so
  // just after it dispatches pageshow, so update in the next task.
  window.addEventListener("pageshow", () => setTimeout(showSelectedFrame));
  showSelectedFrame();
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(".explorer").forEach(initializeExplorer);
});
