function environment::f() { 'namespaced' }
