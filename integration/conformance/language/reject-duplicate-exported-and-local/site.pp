@@notify { 'a': }
notify { 'a': }
