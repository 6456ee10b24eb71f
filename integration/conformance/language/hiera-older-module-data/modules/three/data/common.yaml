three::a: never read
