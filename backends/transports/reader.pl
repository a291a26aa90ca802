# Stays on a host and answers probes, as probes.py describes them. It only reads, and needs no module.
# Each line of input is a probe, and an empty one asks for the answers. A line that starts with - forgets one.
my ($token, $kept) = @ARGV;
my (%last, %open, %interfaces, %socket, $buffer, $chunk);
my $most = 65536;  # counters
my $gap = "\0" x 33;  # so many equal bytes end an edit
$0 = "nictune-reader";
close STDERR;
binmode STDIN;
binmode STDOUT;
$| = 1;

sub text {
    my ($handle, $in_one_piece, $text) = (@_, "");
    while (sysread $handle, $chunk, 65536) { $text .= $chunk; last if $in_one_piece }
    $text;
}

sub file {
    open my $handle, "<:unix", $_[0] or return "";
    text($handle, scalar $_[0] =~ m{^/(?:proc/irq|sys/class/net)/});
}

# A name can pass to another interface, while an open file stays with the old one.
sub interface { $_[0] ? $interfaces{$_[0]} ||= (lstat $_[0])[1] || -1 : 0 }

# Opening a file costs more than reading it. Only those stay open that keep no module, mount or namespace alive.
sub watched_file {
    if (my $open = $open{$_[0]}) {
        my $text = interface($$open[2]) == $$open[3] && sysseek($$open[0], 0, 0) && text(@$open[0, 1]);
        return $text if length $text;
        delete $open{$_[0]};
    }
    %open = () if keys %open >= 400;
    exists $open{$_[0]} or $open{$_[0]} = "", return file($_[0]);  # most are asked for only once
    my ($irq, $nic) = $_[0] =~ m{^/proc/(?:(irq)/|net/|sys/|[a-z]+\z)|^(/sys/class/net/[^/]+)/(?:queues/|\w+\z)}
        or return file($_[0]);
    my ($in_one_piece, $interface) = ($irq || $nic, interface($nic));
    open my $handle, "<:unix", $_[0] or return "";
    my $text = text($handle, $in_one_piece);
    # A file that has a true size is not the kernel's, and may be replaced. A login may have few descriptors.
    my $stays = length($text) && length($text) != (-s $handle) && fileno($handle) < 128;
    $open{$_[0]} = [$handle, $in_one_piece, $nic, $interface] if $stays;
    $text;
}

sub processes {
    my %kernel = map { $_ => 1 } file("/proc/2/comm") eq "kthreadd\n" ? split " ", file("/proc/2/task/2/children") : ();
    opendir my $entries, "/proc" or return;
    map "/proc/$_", grep /^\d/ && !$kernel{$_}, readdir $entries;
}

sub paths {
    my ($pattern, $found) = @_;
    return map $_ . substr($pattern, 1), processes() if $pattern =~ /^\@/ && !$found;
    my ($folder, $name, $rest) = $pattern =~ m{^([^*]*/)([^/]*\*[^/]*)(.*)}s or return $found . $pattern;
    my $like = ($name =~ /^\./ ? "" : '(?!\.)') . join ".*", map quotemeta, split /\*/, $name, -1;
    opendir my $entries, $folder = $found . $folder or return;
    my @found = grep /^$like\z/s, readdir $entries;
    $rest =~ /\*/ ? map paths($rest, $folder . $_), @found : map "$folder$_$rest", @found;
}

sub files {
    pack "(N/a*)*", map { my $text = file($_); length $text ? ($_, $text) : () } paths($_[0]);
}

sub inodes {
    join "", map { my $inode = (stat)[1]; defined $inode ? "$inode $_\n" : () } paths($_[0]);
}

sub control {
    $socket{inet} or socket $socket{inet}, 2, 2, 0;
    ioctl $socket{inet}, $_[0], $_[1];
}

# Older kernels fill the buffer whatever its size, so it has room for twice the most that is accepted.
sub ethtool {
    $buffer ||= "\0" x (64 * $most);
    length $_[0] < 16 or return;
    substr $buffer, 0, 20, pack "a20", $_[1];
    control(0x8946, my $request = pack "a16 P x24", $_[0], $buffer);
}

sub driver { ethtool($_[0], pack "L", 3) ? unpack "x4 Z32", $buffer : "" }

sub statistics {
    my $nic = $_[0];
    ethtool($nic, pack "L L a8", 0x37, 0, unpack("C", pack "S", 1) ? "\2" : "\0" x 7 . "\2")
        or return "";
    my $count = unpack "x16 L", $buffer or return pack "L", 0;
    $count <= $most and ethtool($nic, pack "L3", 0x1b, 1, $count) and $count == unpack "x8 L", $buffer or return "";
    my $names = substr $buffer, 8, 4 + 32 * $count;
    ethtool($nic, pack "L2", 0x1d, $count) and $count == unpack "x4 L", $buffer or return "";
    $names . substr $buffer, 8, 8 * $count;
}

sub name {
    my $request = pack "x16 l x20", $_[0];
    control(0x8910, $request) ? unpack "Z16", $request : "";
}

sub netlink {
    my ($protocol, $request) = split / /, $_[0];
    my $replies = "";
    $socket{$protocol} or socket $socket{$protocol}, 16, 3, $protocol;
    my $socket = delete $socket{$protocol};
    syswrite $socket, pack "H*", $request or return "";
    while (sysread $socket, my $datagram, 65536) {
        for (my $at = 0; $at < length $datagram;) {
            my ($length, $type) = unpack "L S", substr $datagram, $at, 6;
            $length >= 16 or return "";
            $replies .= substr($datagram, $at, $length) . "\n";
            $socket{$protocol} = $socket, return $replies if $type == 2 || $type == 3;
            $at += $length + 3 & ~3;
        }
    }
    "";
}

# Each edit copies a stretch of the old text, and adds new bytes after it.
sub edit { pack "N N N/a*", @_ }

# The kernel pads most counts, so a text of the same length differs only in some digits.
sub edits_in_place {
    my ($edits, $at, $differences) = ("", 0, ($_[0] ^ $_[1]) . $gap);
    while ($differences =~ /[^\0]/g) {
        my $start = pos($differences) - 1;
        my $end = pos($differences) = index $differences, $gap, $start;
        $edits .= pack "N N N/a*", $at, $start - $at, substr $_[1], $start, $end - $start;
        $at = $end;
    }
    $edits . edit($at, length($_[1]) - $at, "");
}

# So many bytes of two texts agree, from a place in each.
sub agreeing {
    my ($from, $to, $same) = (@_[2, 3], 0);
    my ($room) = sort { $a <=> $b } length($_[0]) - $from, length($_[1]) - $to;
    for (my $size = 512; $same < $room; $same += $size, $size *= 2) {
        my $differences = substr($_[0], $from + $same, $size) ^ substr($_[1], $to + $same, $size);
        $same += pos($differences) - 1, last if $differences =~ /[^\0]/g;
    }
    $same < $room ? $same : $room;
}

# A copy starts at a line that the old text has too. After a few searches, a list of its lines pays off.
sub edits_by_line {
    my ($edits, $start, $copied, $added, $to, $searches, %old) = ("", 0, 0, "", 0, 16);
    while ($to < length $_[1]) {
        my ($line, $at) = (substr($_[1], $to, (1 + index($_[1], "\n", $to) || length $_[1]) - $to), 0);
        if (--$searches == 0) { $old{$_} = $at, $at += length for split /^/, $_[0] }
        $at = $searches > 0 ? index $_[0], $line : exists $old{$line} ? $old{$line} : -1;
        if ($at < 0) { $added .= $line; $to += length $line; next }
        $edits .= edit($start, $copied, $added);
        ($start, $copied, $added) = ($at, agreeing(@_[0, 1], $at, $to), "");
        $to += $copied;
    }
    $edits . edit($start, $copied, $added);
}

# With nothing to go by, the old text is a row of zeros. They make up most of a large /proc/interrupts.
sub edits_of_zeros {
    my ($before, @rest) = split /((?:          0){4,1000})/, $_[0];
    my $edits = edit(0, 0, $before);
    $edits .= edit(0, length shift @rest, scalar shift @rest) while @rest;
    $edits;
}

my %answer = (
    F => \&watched_file, P => \&files, L => \&inodes, D => \&driver, S => \&statistics, I => \&name, N => \&netlink,
);
my $answers = "";
print $token, pack "N/a*", pack("S", 1) . $$;
while (my $probe = <STDIN>) {
    chop $probe;
    my $ask = substr $probe, 0, 1;
    if ($ask eq "") { print $token . pack "N/a*", $answers; $answers = ""; %interfaces = (); next }
    if ($ask eq "-") { delete $last{substr $probe, 1}; next }
    my ($new, $old) = ($answer{$ask}->(substr $probe, 1), delete $last{$probe});
    $last{$probe} = $new if length $new >= $kept;
    $answers .= pack "N/a*",
        length($new) < $kept ? pack("x8 N/a*", $new)
        : !defined $old ? edits_of_zeros($new)
        : $old eq $new ? edit(0, length $new, "")
        : length $old == length $new ? edits_in_place($old, $new)
        : edits_by_line($old, $new);
}
