function environment::f() { 'in a folder' }
