type Point = Object[{ attributes => { x => Integer, y => { type => Integer, value => 0 } } }]
type Short = { attributes => { a => String } }
type Sub = Point { attributes => { z => { type => Integer, value => 1 } } }
$p = Point(1)
notify { 'check 1': message => [$p.x, $p.y, Short('s').a, Sub(3).z, Sub(3) =~ Point] }
