if false { notice(/(/) }
