shared: [from_file]
plain: "%{kernel}"
