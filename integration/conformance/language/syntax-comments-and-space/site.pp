/* block * comment
# inside */ $a = 1 # trailing /* not a block
$b = 6 /* x */ / 2
$c = [ 1 ,
# comment
2 , ]
$d = 'a#b' $e = "/* c */"
$f = 'a/b' =~ /a\/b/
$g = 'a\\' =~ /a\\/
notify{'check 1':message=>[$a,$b,$c,$d,$e,$f,$g],;}
