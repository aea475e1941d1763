// Saves a plot in the print style that printing.py left in its layout.meta. Plotly's own camera
// button can only copy the screen, so its clicks are taken over.
// Streamlit drops a script with anything like an HTML tag in it: keep to "greater than".
if (!window.savePlot) {
  const PNG_SCALE = 4; // 554 dpi
  const PNG_HEADER = 33; // bytes: the signature and the IHDR chunk

  const crc32 = bytes => ~bytes.reduce((crc, byte) => {
    crc ^= byte;
    for (let bit = 8; bit > 0; bit--) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    return crc;
  }, -1);

  // A pHYs chunk tells LaTeX and word processors how large the image is on paper.
  const sizedPng = (url, layout, millimetres) => {
    const png = Uint8Array.from(atob(url.split(",")[1]), letter => letter.charCodeAt(0));
    const perMetre = Math.round(1000 * PNG_SCALE * layout.width / millimetres);
    const chunk = new Uint8Array(21), view = new DataView(chunk.buffer);
    view.setUint32(0, 9);
    chunk.set(new TextEncoder().encode("pHYs"), 4);
    view.setUint32(8, perMetre);
    view.setUint32(12, perMetre);
    chunk[16] = 1; // the unit is the metre
    view.setInt32(17, crc32(chunk.subarray(4, 17)));
    return new Blob([png.subarray(0, PNG_HEADER), chunk, png.subarray(PNG_HEADER)], {type: "image/png"});
  };

  const sizedSvg = (url, layout, millimetres) => {
    const type = "image/svg+xml", text = decodeURIComponent(url.slice(url.indexOf(",") + 1));
    const svg = new DOMParser().parseFromString(text, type).documentElement;
    svg.setAttribute("width", `${millimetres}mm`);
    svg.setAttribute("height", `${(millimetres * layout.height / layout.width).toFixed(2)}mm`);
    return new Blob([new XMLSerializer().serializeToString(svg)], {type});
  };

  window.savePlot = async (plot, format = plot.layout.meta.format) => {
    const {name, millimetres} = plot.layout.meta, layout = JSON.parse(plot.layout.meta.layout);
    for (const [key, axis] of Object.entries(plot.layout)) {
      const zoomed = /^[xy]axis/.test(key) && axis.range && !axis.autorange;
      if (zoomed) layout[key] = {...layout[key], range: [...axis.range], autorange: false};
    }
    const data = plot.data.map(({selectedpoints, ...trace}) => trace);
    const {width, height} = layout, png = format === "png";
    const url = await Plotly.toImage({data, layout}, {format, width, height, scale: png ? PNG_SCALE : 1});
    const link = document.createElement("a");
    link.href = URL.createObjectURL((png ? sizedPng : sizedSvg)(url, layout, millimetres));
    link.download = `${name}.${format}`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  };

  document.addEventListener("click", event => {
    const plot = event.target.closest?.('[data-title^="Download plot"]')?.closest(".js-plotly-plot");
    if (!plot) return;
    event.stopPropagation();
    savePlot(plot);
  }, true);
}
