"""A playbook that brings the boot script and its unit to a fleet."""

from textwrap import indent

from nictune.backends.linux.script import INSTALLED_AS, boot_script
from nictune.backends.site import Export, Keeping

from . import unit


def render(keeping: Keeping) -> str:
    """!unsafe keeps Ansible from taking anything in the two files for a template."""
    script = boot_script(keeping.host, keeping.values) + keeping.record
    return f"""\
# Run it as: ansible-playbook -i INVENTORY --limit HOSTS [--check] FILE
# A host with other cards or another CPU topology fails the first task, and is left as it is.
# No timer guards these changes, so one host goes first.
- name: Keep the network tuning that nictune exported
  hosts: all
  become: true
  gather_facts: false
  serial: [1, 25%]
  tasks:
    - name: Find the queues, and compare the settings with the tuning
      ansible.builtin.command:
        argv: [/bin/sh, -s, --, --check]
        stdin: "{{{{ nictune_script }}}}"
      check_mode: false
      register: nictune_check
      changed_when: nictune_check.rc == 3
      failed_when: nictune_check.rc not in [0, 3]

    - name: Install the boot script
      ansible.builtin.copy:
        content: "{{{{ nictune_script }}}}"
        dest: {INSTALLED_AS}
        mode: "0755"
        backup: true

    - name: Apply the tuning
      ansible.builtin.command: /bin/sh {INSTALLED_AS}
      when: nictune_check.rc == 3
      changed_when: true

    - name: Install its unit
      ansible.builtin.copy:
        content: "{{{{ nictune_unit }}}}"
        dest: {unit.PATH}
        mode: "0644"
      register: nictune_unit_file

    - name: See whether the unit is enabled
      ansible.builtin.command: systemctl is-enabled {unit.NAME}
      check_mode: false
      register: nictune_enabled
      changed_when: nictune_enabled.rc != 0
      failed_when: false

    - name: Enable the unit
      ansible.builtin.command: systemctl reenable {unit.NAME}
      when: nictune_unit_file is changed or nictune_enabled is changed
      changed_when: true

  vars:
    nictune_unit: !unsafe |
{indent(unit.render(keeping), " " * 6)}
    nictune_script: !unsafe |
{indent(script, " " * 6)}"""


ANSIBLE = Export(
    "Ansible playbook",
    "Installs the script and its unit on a fleet.",
    "nictune.yaml",
    render,
    runs_script=True,
    contains_script=True,
)
