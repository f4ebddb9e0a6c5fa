---
prerun: false
ansible:
  executor:
    args:
      ansible_playbook: [--inventory=/var/tmp/gpufleet-lab/inventory/]
  cfg:
    defaults: {forks: 50, callback_result_format: yaml, display_skipped_hosts: false, host_key_checking: true}
    ssh_connection: {pipelining: true}
  playbooks:
    create: ../shared/create.yml
    converge: ../shared/converge.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
