class m {}
notice(1)
