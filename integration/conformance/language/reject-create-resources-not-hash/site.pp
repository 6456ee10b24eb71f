create_resources(notify, { a => 1 })
