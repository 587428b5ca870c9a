"use strict";
// What plain LOF makes of one group, for each k. choice_of_k.py gives the numbers.

function lofMapFigure({ ks, drops, scores }) {
  const marks = [1, 2, 5, 20, 100];
  const map = {
    type: "heatmap",
    x: drops,
    y: ks,
    z: scores.map((row) => row.map((score) => Math.log10(Math.max(score, 1)))),
    text: scores,
    zmin: 0,
    zmax: 2,
    colorscale: [
      [0, "#f7f7f2"],
      [0.15, "#fdd98a"],
      [0.5, "#d9541e"],
      [1, "#2b0a3d"],
    ],
    colorbar: { ...titled("LOF"), thickness: 12, tickvals: marks.map(Math.log10), ticktext: marks },
    hovertemplate: "drop %{x}, k = %{y}: LOF %{text}<extra></extra>",
  };
  const y = titled("k", { showgrid: false });
  return { traces: [map], x: titled("drop"), y, layout: { showlegend: false } };
}

/** Three panels over one axis of k. The marker shows the k of the settings. */
function choiceOfKFigure({ ks, k, means, scatters, rejected }) {
  const usual = means.filter((_, i) => ks[i] <= Math.max(2 * k, 20));
  const reference = fixedReference(quantile(usual, 0.5));
  const offsetOf = (mean) => mean - reference.levelOf();
  const y = new GravityAxis(reference, usual.map(offsetOf), means.map(offsetOf));
  y.domain = [0.56, 1];
  const panel = (name, yaxis, values, y = values) => {
    const line = { color: COLOURS.blue, shape: "hvh" };
    return {
      name,
      mode: "lines",
      line,
      x: ks,
      y,
      yaxis,
      text: values,
      hovertemplate: "k = %{x}: %{text:.2~f}",
    };
  };
  const chosen = { type: "line", yref: "paper", x0: k, x1: k, y0: 0, y1: 1 };
  return {
    traces: [
      panel(
        "mean",
        "y",
        means,
        means.map((mean) => y.place(offsetOf(mean))),
      ),
      panel("scatter", "y2", scatters),
      panel("rejected", "y3", rejected),
    ],
    x: titled("k", { anchor: "y3" }),
    y,
    layout: {
      showlegend: false,
      shapes: [{ ...chosen, line: { color: COLOURS.grey, dash: "dot", width: 1 } }],
      axes: {
        yaxis2: { ...sizeAxis("scatter (µGal)", scatters), domain: [0.27, 0.51] },
        yaxis3: titled("rejected", { rangemode: "tozero", domain: [0, 0.22] }),
      },
    },
  };
}
