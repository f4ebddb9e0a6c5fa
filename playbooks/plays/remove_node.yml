---
- name: Start
  ansible.builtin.import_playbook: start.yml

- name: Remove nodes
  hosts: all
  become: true
  gather_facts: false
  strategy: linear
  vars:
    _given: "{{ gpufleet_remove | default([], true) }}"
    _names: "{{ (_given.split(',') if _given is string else _given) | map('string') | map('trim') | select | list }}"
    _known: "{{ _names + groups.gpu_nodes | default([]) + groups.kube_control_plane | default([]) }}"
    _subject: "{{ _known | select('in', groups.all) | first | default(inventory_hostname) }}"
    _rke_host: "{{ hostvars[_subject].rke_host | default('localhost') }}"
    _reached: >-
      {{ _gpufleet_removal.hosts | map('extract', hostvars) | selectattr('_gpufleet_python.interpreter', 'defined')
         | map(attribute='inventory_hostname') | list }}
  tasks:
    - name: Refuse to guess
      ansible.builtin.fail:
        msg: No node is named. Run with -e gpufleet_remove=HOST,HOST.
      when: _names | length == 0
      run_once: true

    - name: Ask for credentials
      ansible.builtin.import_tasks: tasks/credentials.yml

    - name: Find the cluster
      ansible.builtin.import_tasks: tasks/access.yml

    - name: Work out what leaves
      gpufleet.cluster.removal_plan:
        access: "{{ _gpufleet_access }}"
        subject: "{{ _subject }}"
      delegate_to: "{{ _rke_host }}"
      become: false
      register: _gpufleet_removal
      run_once: true

    - name: Look at the hosts
      when: inventory_hostname in _gpufleet_removal.hosts
      block:
        - name: Reach them, if they are alive
          ansible.builtin.import_tasks: tasks/python.yml
          ignore_unreachable: true

        - name: Check that they are nodes of this cluster
          gpufleet.cluster.node_departure: &cluster
            distribution: "{{ _gpufleet_removal.cluster.distribution }}"
            authority: "{{ _gpufleet_removal.cluster.authority }}"
            staying_addresses: "{{ _gpufleet_removal.cluster.staying_addresses }}"
            containerd_config: "{{ containerd_config_path | default(omit) }}"
            node_name: "{{ _gpufleet_removal.node_names[inventory_hostname] }}"
            is_control_plane: "{{ inventory_hostname in _gpufleet_removal.control_planes }}"
          check_mode: true
          changed_when: false
          diff: false
          when: _gpufleet_python.interpreter is defined

    - name: Stop if one could not be checked
      ansible.builtin.fail:
        msg: No node was removed. Put right what is reported above.
      when: _gpufleet_removal.hosts | difference(ansible_play_hosts) | length > 0
      run_once: true

    - name: Check that etcd keeps its quorum
      gpufleet.cluster.cluster_removal: &etcd
        subject: "{{ _subject }}"
        plan: "{{ _gpufleet_removal }}"
        reached: []
        stage: etcd
      delegate_to: "{{ _gpufleet_removal.sponsor or 'localhost' }}"
      check_mode: true
      changed_when: false
      diff: false
      when: _gpufleet_removal.sponsor is not none
      run_once: true

    - name: Drain the nodes
      gpufleet.cluster.cluster_removal:
        subject: "{{ _subject }}"
        plan: "{{ _gpufleet_removal }}"
        reached: "{{ _reached }}"
        stage: drain
      delegate_to: "{{ _rke_host }}"
      become: false
      register: _gpufleet_rke_run
      run_once: true

    - name: Stop if rke failed
      ansible.builtin.import_tasks: tasks/rke_failure.yml

    - name: Remove their etcd members
      gpufleet.cluster.cluster_removal: *etcd
      delegate_to: "{{ _gpufleet_removal.sponsor or 'localhost' }}"
      when: _gpufleet_removal.sponsor is not none
      run_once: true

    - name: Clean the hosts
      gpufleet.cluster.node_departure: *cluster
      when: _gpufleet_python.interpreter is defined

    - name: Delete the Nodes
      gpufleet.cluster.cluster_removal:
        subject: "{{ _subject }}"
        plan: "{{ _gpufleet_removal }}"
        reached: "{{ _reached }}"
        stage: delete
      run_once: true
