#!/bin/sh
# Sends three customers who buy rice and then beans. Usage: produce_kcat.sh BROKER TOPIC
set -eu
now=$(date +%s)
for customer in gus hal ida; do
    echo "{\"customer\": \"$customer\", \"time\": $((now - 1)), \"items\": [\"rice\"]}"
    echo "{\"customer\": \"$customer\", \"time\": $now, \"items\": [\"beans\"]}"
done | kcat -P -b "$1" -t "$2"
