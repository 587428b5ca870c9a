"use strict";

(async () => {
  const figures = JSON.parse(document.getElementById("figures").textContent);
  for (const [place, figure] of figures.entries()) {
    await draw(place, figure);
    await new Promise((resume) => setTimeout(resume)); // let the browser paint
  }
  document.body.dataset.drawn = "all";
})();
