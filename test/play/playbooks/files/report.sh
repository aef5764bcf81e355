#!/bin/sh
echo "reported $2" > "$1"
