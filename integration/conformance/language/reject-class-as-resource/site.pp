class c {}
c { 'a': }
