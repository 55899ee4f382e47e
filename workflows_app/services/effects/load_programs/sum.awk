# Sums k6's samples, which come as CSV, into the lines that core/load/feed.py reads.
BEGIN {
    FS = ","
    top[0] = 0.01 * 1.00995  # halfway to the next bucket
    for (i = 1; i < 1024; i++) top[i] = top[i - 1] * 1.02
    split("http_reqs, http_req_c http_req_t http_req_s http_req_w http_req_r data_sent, data_recei iteration_ iterations", starts, " ")
    for (i in starts) unused[starts[i]] = 1
}

# These lines see most rows, so they split none. A row's value follows its name and 13 digits of time.
substr($0, 1, 10) in unused { next }
# A request's rows come together: its duration, the time that it was blocked, five more, and whether it failed.
index($0, "http_req_duration,") == 1 {
    took = substr($0, 33, 16) + 0
    getline
    sent = sprintf("%.0f", int((substr($0, 18, 13) - took - substr($0, 32, 16)) / 1000))
    if (!((key = sprintf("%.4g", took)) in known)) known[key] = bucket_of(key)
    buckets[sent, known[key]]++
    getline; getline; getline; getline; getline; getline
}
index($0, "http_req_failed,") == 1 { if (substr($0, 31, 1) == "1") count_error(); next }

NR == 1 && $1 == "metric_name" { for (i = 1; i <= NF; i++) column[$i] = i; next }
{ metric = substr($0, 1, index($0, ",") - 1) }
metric == "dropped_iterations" {
    due = sprintf("%.0f", int($2 / 1000))
    seconds[due] = 1
    dropped[due] += $3
    next
}
# k6 gives this one each second, whatever the script does.
metric == "vus" { report($2 / 1000); next }
metric == "pullcord_exit" { code = $3 + 0 }

# A k6 that was stopped says only in its summary, which follows as JSON, that thresholds were crossed.
substr($0, 1, 1) == " " {
    if (/^        ".*": [{]$/) { name = $0; gsub(/^ *"|": [{]$|["\\]/, "", name) }
    if (in_thresholds && /": true,?$/ && !(name in crossed)) { crossed[name] = 1; names = names ", " name }
    in_thresholds = /^            "thresholds": [{]$/ || (in_thresholds && /^                "/)
}

END {
    if (column["metric_name"]) report(systime())
    if (names && code != 99) print "time=\"\" level=error msg=\"thresholds on metrics '" substr(names, 3) "' have been crossed\""
    exit code
}

# By search, since not every busybox has log().
function bucket_of(milliseconds,    found, stride) {
    found = 0
    for (stride = 512; stride >= 1; stride /= 2) if (top[found + stride - 1] < milliseconds + 0) found += stride
    return found
}

function count_error(    cause) {
    gsub(/"[^"]*"/, "")  # quoted fields may hold commas
    cause = column["status"] && $column["status"] + 0 ? "status " $column["status"] : ""
    if (!cause && column["error"]) cause = $column["error"]
    if (!cause && column["error_code"] && $column["error_code"]) cause = "k6 error " $column["error_code"]
    sub(/.*: /, "", cause)
    gsub(/[^ -~]|["\\]/, "", cause)
    if (!((sent, cause) in errors) && ++causes[sent] > 5) cause = ""
    errors[sent, cause ? cause : "other"]++
}

function gather(counts, lists,    key, part) {
    for (key in counts) {
        split(key, part, SUBSEP)
        lists[part[1]] = lists[part[1]] ",\"" part[2] "\":" counts[key]
    }
}

function report(now,    second, text) {
    gather(buckets, bucket_lists)
    for (second in bucket_lists) seconds[second] = 1
    gather(errors, error_lists)
    for (second in seconds) {
        text = text ",\"" second "\":{\"dropped\":" dropped[second] + 0
        text = text ",\"causes\":{" substr(error_lists[second], 2) "}"
        text = text ",\"buckets\":{" substr(bucket_lists[second], 2) "}}"
    }
    printf "pullcord-load {\"line\":%d,\"at\":%.3f,\"done\":%.0f,", ++lines, now, int(now - patience)
    print "\"seconds\":{" substr(text, 2) "}}"
    fflush()
    delete seconds; delete buckets; delete errors; delete dropped; delete causes
    delete bucket_lists; delete error_lists
}
