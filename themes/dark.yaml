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
  heat: ["#111740", "#1b2a70", "#1f449a", "#1f66b0", "#1f86b8", "#23a3b4"]
  load: ["#10161e", "#1a2534", "#27384f", "#385070", "#5f6f8a", "#c98c2e"]
