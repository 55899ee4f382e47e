import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const server = "http://127.0.0.1:8000";

export default defineConfig({
  plugins: [react()],
  resolve: { alias: { "@": "/src" } },
  build: {
    outDir: "../workflows_app/dashboard",
    emptyOutDir: true,
    // The content security policy allows no data: fonts.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 600,
    reportCompressedSize: false,
  },
  server: {
    // Cookies are shared between ports, but not between localhost and this.
    host: "127.0.0.1",
    fs: { allow: [".", "../examples"] },
    proxy: { "^/(api/|signin|ws/)": { target: server, ws: true } },
  },
});
