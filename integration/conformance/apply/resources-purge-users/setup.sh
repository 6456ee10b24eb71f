for uid in 42000 42001 42002 42003; do useradd -u $uid tt-$uid; done
