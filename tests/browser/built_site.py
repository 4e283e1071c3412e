"""The pages of the built site, and the scripts that wait for them to render."""

from tests.book.project import ROOT, load_toc_names

SITE_DIRECTORY = ROOT / "_build/html"
PAGE_NAMES = load_toc_names()
PHONE_VIEWPORT = {"width": 360, "height": 740}
DESKTOP_VIEWPORT = {"width": 1280, "height": 900}

WAIT_FOR_MATHJAX = "window.MathJax?.startup?.promise?.then(() => null)"
# reading.js reacts to a resize in the next animation frame, which may resize the article again.
WAIT_FOR_STABLE_LAYOUT = """(async () => {
    const article = document.querySelector("article");
    let previousBox = null;
    let stableFrameCount = 0;
    for (let frameCount = 0; stableFrameCount < 3; frameCount++) {
        if (frameCount == 300) throw new Error(`the layout is unstable after ${frameCount} frames`);
        await new Promise(requestAnimationFrame);
        const box = JSON.stringify(article.getBoundingClientRect());
        const isAnimating = document.getAnimations().some(({playState}) => playState == "running");
        stableFrameCount = box == previousBox && !isAnimating ? stableFrameCount + 1 : 0;
        previousBox = box;
    }
})()"""


def get_page_url(name_suffix):
    """Return the file URL of the only page whose name ends in `name_suffix`."""
    (name,) = [name for name in [*PAGE_NAMES, "search"] if name.endswith(name_suffix)]
    return (SITE_DIRECTORY / f"{name}.html").as_uri()
