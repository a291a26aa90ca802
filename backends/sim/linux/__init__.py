"""A simulated machine as Linux shows it: /proc, /sys and the commands that read and change them."""
