#!/usr/bin/env bash
# Checks and measures lanesolve on this machine's GPU, within a fixed time.
#
# The work is divided into parts, and each part into steps. A step is one process with a time limit,
# so a crash, a ruined context or a hang loses only that step. Each part first gets its share of the
# time. A second pass spends what is left on the steps that did not fit.

# There is no -e, since the run must outlive any failure.
set -u
export LC_ALL=C

usage() {
  cat <<'END'
Usage: run.sh [OPTION VALUE]...
  --device SELECTOR  the GPU, such as cuda:1 [default: the first CUDA or HIP device]
  --out FOLDER       a new or empty folder for the results [default: results]
  --seconds N        the limit for the whole run [default: 520]
  --step-seconds N   the time after which a step counts as hung [default: 60]
  --jobs N           how many checks run at once [default: one for each core, up to 8]
  --sizes N,...      the orders to time; most parts take only the first six
  --cases REGEX      run only the conformance cases whose names match
  --parts NAME,...   run only these parts, which are named in the report
Exit status: 0 no step failed; 1 the run could not start; 2 usage; 3 a step failed or hung.
END
}

# The parts, most valuable first, each with its percentage of the time.
PARTS=(kernels:22 solve:9 rivals:13 cases:9 operations:12 column-major:7 ties:2 first-use:5
  host-memory:4 python:6 sanitizer:9)

lanesolve=$(cd "$(dirname "$0")" && pwd)/lanesolve
python=${lanesolve%/*}/python
device='' out=results seconds=520 step_seconds=60 pattern=. parts=''
jobs=$(($(nproc) < 8 ? $(nproc) : 8))
size_list=3,8,16,32,64,128,4,6,12,24,2,48,256

refuse() {
  echo "error: $2" >&2
  exit "$1"
}

while (($# > 0)); do
  case $1=${2-} in
    --help=* | -h=*) usage && exit ;;
    --seconds=* | --step-seconds=* | --jobs=*)
      [[ ${2-} =~ ^[1-9][0-9]*$ ]] || refuse 2 "$1 takes a positive number, not '${2-}'" ;;&
    --sizes=*) [[ ${2-} =~ ^[0-9]+(,[0-9]+)*$ ]] || refuse 2 "$1 takes a list such as 3,8" ;;&
    --device=?*) device=$2 ;;
    --out=?*) out=$2 ;;
    --seconds=*) seconds=$2 ;;
    --step-seconds=*) step_seconds=$2 ;;
    --jobs=*) jobs=$2 ;;
    --sizes=*) size_list=$2 ;;
    --cases=?*) pattern=$2 ;;
    --parts=?*) parts=$2 ;;
    *) usage >&2 && refuse 2 "'$1' is no option, or lacks its value" ;;
  esac
  shift 2
done
for part in ${parts//,/ }; do
  [[ " ${PARTS[*]}" == *" $part:"* ]] || refuse 2 "there is no part '$part', only ${PARTS[*]%:*}"
done
IFS=, read -ra sizes <<<"$size_list"
main_sizes=$(cut -d, -f1-6 <<<"$size_list")

# ---- Steps

declare -A started=()
part=machine part_end=$seconds is_last_pass=''

# Whether the step of this name should run now. A step runs at most once.
is_due() {
  [[ -z ${started[$part/$1]-} ]] || return 1
  if ((SECONDS < part_end && SECONDS < seconds)); then
    started[$part/$1]=yes
    return
  elif [[ -n $is_last_pass ]]; then
    started[$part/$1]=never
    echo "$part,$1,not run,0" >>"$out/steps.csv"
  fi
  return 1
}

# Runs a command as the step of this name, and records its result, its output and its timings.
record() {
  local name=$1 start=$SECONDS left=$((seconds - SECONDS)) status result
  local limit=$((left < 1 ? 1 : left < step_seconds ? left : step_seconds)) file=$work/$part.$1
  shift
  # timeout ends the command's children too. It does not wait for a process that is stuck in the
  # driver, since its last signal ends timeout itself.
  timeout --kill-after=2 "$limit" "$@" >"$file" 2>&1 </dev/null &
  local child=$! was_stopped=''
  trap 'was_stopped=yes; kill "$child"' TERM
  wait "$child" 2>/dev/null
  status=$?
  [[ -z $was_stopped ]] || wait "$child" 2>/dev/null
  if ((status == 0)); then
    result=passed
  elif [[ -z $was_stopped ]] && ((status != 124 && SECONDS - start < limit)); then
    result=FAILED
  elif [[ -z $was_stopped ]] && ((limit == step_seconds)); then
    result=HUNG
  else
    result='cut short'
  fi
  [[ -s $out/timings.csv ]] || sed -n '/^op,type,/s/^/part,/p' "$file" >>"$out/timings.csv"
  sed -En "/^[A-Za-z]+,[a-z][0-9]+,[0-9]+,/s/^/$part,/p" "$file" >>"$out/timings.csv"
  echo "$part,$name,$result,$((SECONDS - start))" >>"$out/steps.csv"
  {
    flock 1
    echo "== $part/$name: $result, with status $status, from second $start: $*"
    cat "$file"
  } >>"$out/log.txt"
  printf '[%3d s] %s/%s: %s\n' "$SECONDS" "$part" "$name" "$result"
  [[ $result == passed ]]
}

# A step that has the GPU to itself. It succeeds if the step has passed, in either pass.
alone() {
  wait
  if is_due "$1"; then
    record "$@" &
    wait
  fi
  grep -q "^$part,$1,passed," "$out/steps.csv"
}

# A step that may share the GPU. The driver compiles on one core, so these gain much by overlapping.
together() {
  while (($(jobs -rp | wc -l) >= jobs)); do wait -n; done
  if is_due "$1"; then record "$@" & fi
}

bench() {
  local name=$1
  shift
  alone "$name" "$lanesolve" bench --device "$device" --csv "$@"
}

# ---- The parts

# Prints each kernel and its cases. Neighbours in the catalogue are much alike, so it takes every
# seventh, and a part that runs out of time has sampled them all. The rivals come last.
kernel_cases() {
  awk -F/ -v groups="^($1)\$" '
    $1 ~ groups && $2 in cases { cases[$2] = cases[$2] "," $0; next }
    $1 ~ groups { cases[$2] = $0; names[count++] = $2 }
    END {
      for (rivals = 0; rivals < 2; rivals++)
        for (first = 0; first < 7; first++)
          for (at = first; at < count; at += 7)
            if ((names[at] ~ /_rival/) == rivals) print names[at], cases[names[at]]
    }' "$work/cases"
}

part_kernels() {
  local kernel cases
  while read -r kernel cases; do
    together "$kernel" "${check[@]}" "$cases"
  done < <(kernel_cases 'kernels|occupancy')
}

part_solve() {
  for n in "${sizes[@]}"; do bench "$n" --sizes "$n" --types f64,f32; done
}

# These are the listed sizes, and every other that has a rival: solve_f64_17to20_rival_2 gives 20.
part_rivals() {
  local others
  others=$(sed -En 's/^kernels\/.*[_o]([0-9]+)_rival.*/\1/p' "$work/cases" | sort -nu)
  for n in "${sizes[@]}" $others; do bench "$n" --sizes "$n" --types f64,f32 --kernels; done
}

# The whole-blocks cases are left out, since they only serve the simulator's counts.
part_cases() {
  local name
  while read -r name; do
    together "${name//\//-}" "${check[@]}" "$name"
  done < <(grep -Ev '^(kernels|occupancy|whole-blocks|hard|joins)/' "$work/cases")
  # One of the hard cases takes 16 GiB, and a join may trap.
  for group in hard joins; do
    name=$(grep "^$group/" "$work/cases" | paste -sd,)
    [[ -z $name ]] || alone "$group" "${check[@]}" "$name"
  done
}

part_operations() {
  for type in f64 f32; do
    for n in "${sizes[@]:0:6}"; do bench "$type-$n" --sizes "$n" --types "$type" --ops all; done
  done
}

part_column-major() {
  for n in "${sizes[@]:0:6}"; do bench "$n" --sizes "$n" --ops all --column-major; done
}

part_ties() {
  bench solve --sizes "$main_sizes" --types f64,f32 --ties
}

# The log has the whole time of a process that opens the GPU, and does nothing else.
part_first-use() {
  local once=(bench --device "$device" --csv --sizes "$main_sizes" --systems 1 --rounds 1)
  alone open bash -c 'time "$@"' bash "$lanesolve" devices --device "$device"
  CUDA_CACHE_PATH=$work/first-cache alone solve "$lanesolve" "${once[@]}"
  CUDA_CACHE_PATH=$work/first-cache part=first-use-cached alone solve "$lanesolve" "${once[@]}"
}

part_host-memory() {
  bench solve --sizes "$main_sizes" --host-memory --rounds 3
  # The CPU is not simulated, and would make a simulated run long.
  part=cpu device=host bench solve --sizes "$main_sizes" --rounds 3 ${is_simulated:+--systems 5}
}

# Each of these array libraries that python3 has. JAX would take most of the GPU's memory at once.
part_python() {
  local library script=(env XLA_PYTHON_CLIENT_PREALLOCATE=false python3 -B "$python/arrays.py")
  for library in $libraries; do
    alone "check-$library" "${script[@]}" check "$library" "$device" &&
      alone "race-$library" "${script[@]}" race "$library" "$device" ${is_simulated:+--bytes 500}
  done
}

part_sanitizer() {
  local kernel cases
  # The runtime asks the driver questions to which an error is a valid answer.
  local sanitize=(compute-sanitizer --error-exitcode 9 --report-api-errors no --tool)
  [[ -n $has_sanitizer ]] || return
  # Some virtual machines refuse the tool, and one failure says so. This step leaves out cuBLAS.
  alone starts "${sanitize[@]}" memcheck "$lanesolve" bench --device "$device" --sizes 3 \
    --systems 1 --rounds 1 --host-memory || return
  while read -r kernel cases; do
    for tool in memcheck racecheck synccheck; do
      together "$tool-$kernel" "${sanitize[@]}" "$tool" "${check[@]}" "$cases"
    done
  done < <(kernel_cases kernels | grep -v _rival)
}

# ---- The report

# Prints the rows of timings.csv that an awk condition selects, with a column for each n. `label`
# and `cell` are awk expressions, in which f["name"] is a field and `plain` is the default solve's
# systems each second.
grid() {
  local title=$1 condition=$2 label=$3 cell=$4
  awk -F, -v title="$title" '
    function percent(share) { return sprintf("%.0f%%", 100 * share) }
    function times(ratio) { return ratio == "" ? "" : sprintf(" %.1fx", ratio) }
    NR == 1 { split($0, header); next }
    { for (i = 1; i <= NF; i++) f[header[i]] = $i; size = f["type"] " " f["n"] }
    f["part"] == "solve" && f["rank"] == "chosen" { solves[size] = f["systems_per_second"] }
    { plain = solves[size] }
    '"$condition"' {
      row = '"$label"'
      if (!(row in has_row)) { has_row[row]; rows[++count] = row }
      has_n[f["n"]]; cells[row, f["n"]] = '"$cell"'
    }
    END {
      if (!count) exit
      printf "\n%s\n%-25s", title, "n"
      for (n = 1; n <= 256; n++) if (n in has_n) printf " %11d", n
      for (r = 1; r <= count; r++) {
        printf "\n%-25s", rows[r]
        for (n = 1; n <= 256; n++) if (n in has_n) printf " %11s", cells[rows[r], n]
      }
      print ""
    }' "$out/timings.csv"
}

# Prints the rows of one part, sorted by type and n, through an awk program.
by_size() {
  local title=$1 of_part=$2 program=$3 file=$out/timings.csv
  grep -q "^$of_part," "$file" || return
  printf '\n%s\n' "$title"
  { head -n 1 "$file" && grep "^$of_part," "$file" | sort -s -t, -k3,3r -k4,4n; } | awk -F, '
    NR == 1 { split($0, header); next }
    { for (i = 1; i <= NF; i++) f[header[i]] = $i }
    '"$program"
}

report() {
  local chosen='f["rank"] == "chosen"' speed='percent(f["share_of_copy"]) times(f["times_cublas"])'
  cat "$work/machine.devices"
  by_size 'The solve. In brackets is the least that an H100 should reach.
type    n  systems/s     GB/s  of copy         x cuBLAS       kernel' solve "$chosen"' {
    share = f["target_share"] == "" ? "" : sprintf("(%.0f%%)", 100 * f["target_share"])
    ratio = f["target_times"] == "" ? "" : sprintf("(%g)", f["target_times"])
    printf "%-4s %4d %10.3e %8.1f %7.0f%% %-6s %9s %-5s %s\n", f["type"], f["n"],
      f["systems_per_second"], f["bytes_per_second"] / 1e9, 100 * f["share_of_copy"], share,
      f["times_cublas"] == "" ? "-" : sprintf("%.2f", f["times_cublas"]), ratio, f["kernel"]
  }'
  by_size 'The kernel that wins at each size. CHANGE marks a gain of more than 3%.' rivals '
    function verdict() {
      if (!count) return
      gain = best / own
      printf "%-8s %-32s %4.0f%% of copy, best of %2d", size, winner, 100 * share, count
      if (winner != chosen) printf ", %.2f x %s%s", gain, chosen, (gain > 1.03 ? "  CHANGE" : "")
      print ""
    }
    '"$chosen"' {
      verdict()
      size = f["type"] " " f["n"]; chosen = f["kernel"]; own = f["systems_per_second"]
      best = count = 0
    }
    f["rank"] != "peer" && ++count && f["systems_per_second"] + 0 > best {
      best = f["systems_per_second"] + 0; winner = f["kernel"]; share = f["share_of_copy"]
    }
    END { verdict() }'
  grid 'Each operation: its share of the copy, and its speed over cuBLAS.' \
    "$chosen"' && f["part"] == "operations"' 'f["type"] " " f["op"]' "$speed"
  grid 'The same, with column-major matrices.' \
    "$chosen"' && f["part"] == "column-major"' 'f["type"] " " f["op"]' "$speed"
  grid 'A tie at every pivot: the speed relative to that on random matrices.' \
    "$chosen"' && f["part"] == "ties" && plain' 'f["type"]' 'percent(f["systems_per_second"] / plain)'
  grid 'The seconds of a first use, with an empty cache of compiled kernels and with a full one.' \
    'f["part"] ~ /^first-use/' \
    '(f["rank"] == "peer" ? "cuBLAS" : "lanesolve") (f["part"] ~ /cached/ ? ", cached" : "")' \
    'sprintf("%.3f", f["first_use_seconds"])'
  grid 'Solves of batches in host memory, in GB/s.' 'f["part"] ~ /^(host-memory|cpu)$/' \
    '(f["part"] == "cpu" ? "on the CPU" : "through the GPU")' \
    'sprintf("%.1f", f["bytes_per_second"] / 1e9)'
  sed -n 's/^race: //p' "$out/log.txt" |
    sed "1i\\\\nFrom Python, in f64, beside each library's own linalg."
  awk -F, '
    NR == 1 { print "\nThe steps. log.txt has the output of each."; next }
    !($1 in has_part) { has_part[$1]; parts[++count] = $1 }
    { steps[$1, $3]++ }
    $3 ~ /FAILED|HUNG/ && ++bad <= 20 { list = list "\n" $3 ": " $1 "/" $2 }
    END {
      split("passed,FAILED,HUNG,cut short,not run", results)
      for (p = 1; p <= count; p++) {
        printf "%-17s", parts[p]
        for (r = 1; r <= 5; r++)
          if (steps[parts[p], results[r]]) printf " %d %s.", steps[parts[p], results[r]], results[r]
        print ""
      }
      if (bad) print list (bad > 20 ? "\nsteps.csv lists the other " bad - 20 "." : "")
    }' "$out/steps.csv"
  grep '^  skipped ' "$out/log.txt" | sort -u | awk '
    NR == 1 { print "" }
    NR <= 10 { print substr($0, 3) }
    END { if (NR > 10) print "log.txt lists the other " NR - 10 " cases that were skipped." }'
  echo && printf '%s\n' "${notes[@]}"
}

finish() {
  trap '' INT TERM HUP
  # shellcheck disable=SC2046 # These are numbers.
  kill $(jobs -rp) ${clock_logger:+"$clock_logger"} 2>/dev/null
  wait
  if [[ -n ${has_begun-} ]]; then
    notes+=("The run took $SECONDS s. Its results are in $out.")
    report >"$out/report.txt"
    echo && cat "$out/report.txt"
  fi
  rm -rf "$work"
}

# ---- The run

mkdir -p "$out" || refuse 1 "cannot create $out"
[[ -z $(ls -A "$out") ]] || refuse 1 "$out is not empty; name another folder with --out"
work=$(mktemp -d) || refuse 1 'cannot create a temporary folder'
notes=() is_simulated='' has_sanitizer=''
trap finish EXIT
trap 'notes+=("THE RUN WAS INTERRUPTED."); exit 130' INT TERM HUP
echo part,step,result,seconds >"$out/steps.csv"
: >"$out/timings.csv"

# The checks fill this cache, so the timed steps need not wait for the driver's compiler.
export CUDA_CACHE_PATH=$work/cache CUDA_CACHE_MAXSIZE=$((2 << 30)) CUDA_CACHE_DISABLE=0

# cuBLAS may be in a toolkit or in a Python package, where the loader does not look.
toolkit=${CUDA_HOME:-/usr/local/cuda}
packages=$(timeout 10 python3 -c 'import nvidia; print(nvidia.__path__[0])' 2>/dev/null)
for library in "$toolkit"/lib64/libcublas.so.1[23] ${packages:+"$packages"/*/lib/libcublas.so.1[23]}; do
  [[ ! -e $library ]] || export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${library%/*}
done
PATH=$PATH:$toolkit/bin

cat "${lanesolve%/*}/build.txt" >"$out/log.txt" 2>/dev/null
alone devices "$lanesolve" devices --verbose ${device:+--device "$device"} ||
  refuse 1 "lanesolve cannot list the devices: $(cat "$work/machine.devices")"
[[ -n $device ]] || device=$(awk '/^[a-z]/ { name = $1 }
  name ~ /^(cuda|hip):/ && $1 == "image" { print name; exit }' "$work/machine.devices")
[[ -n $device ]] || refuse 1 "there is no usable GPU: $(cat "$work/machine.devices")"
sed -i '/^  *not /d' "$work/machine.devices"
has_begun=yes

check=("$lanesolve" check --device "$device" --full --verbose --only)
alone cases "$lanesolve" check --device "$device" --full --list &&
  grep -E -e "$pattern" "$work/machine.cases" >"$work/cases"
touch "$work/cases"
[[ -s $work/cases ]] || notes+=('NO CONFORMANCE CASE WAS SELECTED.')

alone cublas "$lanesolve" bench --device "$device" --sizes 3 --systems 1 --rounds 1
if grep -q 'the device is simulated' "$work/machine.cublas"; then
  is_simulated=yes
  notes+=('THE DEVICE IS SIMULATED, SO THE TIMES MEAN NOTHING.')
fi
if [[ $device == cuda* ]]; then
  if reason=$(grep -m 1 '^cuBLAS  *absent' "$work/machine.cublas"); then
    notes+=("!!!!!!!! CUBLAS IS MISSING, SO NOTHING IS COMPARED WITH IT: ${reason#*absent: }.
!!!!!!!! Add its folder to LD_LIBRARY_PATH, and run again.")
    echo "${notes[-1]}"
  fi
  has_sanitizer=$(type -P compute-sanitizer)
  if [[ -z $is_simulated ]] && type -P nvidia-smi >/dev/null; then
    alone nvidia-smi nvidia-smi --query
    timeout "$seconds" nvidia-smi --format=csv --loop=1 --filename="$out/clocks.csv" \
      --query-gpu=timestamp,index,clocks.sm,clocks.mem,power.draw,temperature.gpu &>/dev/null &
    clock_logger=$!
    disown
  fi
fi
libraries=$(timeout 10 python3 -c 'from importlib.util import find_spec
print(*filter(find_spec, ["torch", "cupy", "jax"]))' 2>/dev/null)
[[ -n $libraries ]] || notes+=('Python was not checked: python3 has none of torch, cupy and jax.')
[[ -n $has_sanitizer ]] || notes+=('compute-sanitizer was not run: it needs CUDA and its toolkit.')

for is_last_pass in '' yes; do
  for entry in "${PARTS[@]}"; do
    part=${entry%:*}
    [[ -z $parts || ,$parts, == *,$part,* ]] || continue
    part_end=$((SECONDS + 1 + seconds * ${entry#*:} / 100))
    [[ -z $is_last_pass ]] || part_end=$seconds
    "part_$part"
    wait
    report >"$out/report.txt"
  done
done
if grep -Eq ',(FAILED|HUNG),' "$out/steps.csv"; then exit 3; fi
