a: "%{lookup('b')}"
b: ["%{alias('a')}"]
