#!/bin/sh
# Prints each tick as a line of JSON, repeats included. Usage: subscribe_kcat.sh BROKER TOPIC
exec kcat -C -b "$1" -t "$2" -o beginning -u -q
