version: 1
colours:
  background: "#0d1117"
  surface: "#151b24"     # dialogs and the footer
  panel: "#1e2632"       # fields and the status bar
  foreground: "#d7dee8"
  muted: "#8794a6"       # labels
  faint: "#3d4859"       # rules and empty cells
  primary: "#5cb3ff"     # received traffic, focus
  secondary: "#b79cff"   # transmitted traffic
  accent: "#45e0c0"      # whatever is staged
  success: "#6fd08c"
  warning: "#f2b950"
  error: "#ff6b6b"       # loss and full CPUs
# From cold to hot. Lightness rises all the way, so that a ramp still reads without colour.
# Neither gets as light as `error`, so that a healthy cell never outshines a full CPU.
ramps:
  heat: ["#10152e", "#1e2c62", "#22458e", "#2165a8", "#1f86b8", "#23a5b6"]
  load: ["#0f141b", "#1a2534", "#27384f", "#385070", "#5f6f8a", "#b88a3c", "#c98c2e"]
