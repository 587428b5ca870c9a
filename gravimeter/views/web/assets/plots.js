"use strict";

const plots = document.querySelectorAll(".plot");

function draw(place, figure) {
  return Plotly.react(plots[place], figure.data, figure.layout, {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  });
}
