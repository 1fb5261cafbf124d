import { defineConfig } from "vite";

export default defineConfig({
  build: {
    outDir: "../src/milepost/server/static",
    emptyOutDir: true,
    // The Content-Security-Policy allows no fonts in data: URLs.
    assetsInlineLimit: 0,
    // ECharts is one chunk, which only a page with a chart loads.
    chunkSizeWarningLimit: 600,
    license: { fileName: "assets/licenses.txt" },
  },
});
