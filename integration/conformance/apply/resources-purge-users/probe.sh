grep -o '^tt-[^:]*' /etc/passwd /etc/group
