// The C library's functions in `long double`, which has at least 11 bits more than a `double`.

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "the reference must be more precise than a double");

static long double exact(const char *name, long double x, long double y) {
  if (!strcmp(name, "exp")) return expl(x);
  if (!strcmp(name, "ln")) return logl(x);
  if (!strcmp(name, "pow")) return powl(x, y);
  if (!strcmp(name, "sin")) return sinl(x);
  if (!strcmp(name, "cos")) return cosl(x);
  if (!strcmp(name, "tanh")) return tanhl(x);
  if (!strcmp(name, "floor")) return floorl(x);
  abort();
}

// How far `result` is from name(x, y), in units of the exact value's last place, in a type with
// <float.h>'s MANT_DIG `digits` and MAX_EXP `range`. A wrong sign or special value is infinitely far.
double error_in_ulp(const char *name, double x, double y, double result, int digits, int range) {
  long double wanted = exact(name, x, y), overflow = ldexpl(1, range);
  if (isnan(wanted) || isnan(result)) return isnan(wanted) && isnan(result) ? 0 : INFINITY;
  if (!signbit(wanted) != !signbit(result)) return INFINITY;
  if (wanted == 0 || fabsl(wanted) >= overflow)
    return fabs(result) == (wanted == 0 ? 0 : INFINITY) ? 0 : INFINITY;
  int exponent = ilogbl(wanted) < 2 - range ? 2 - range : ilogbl(wanted);
  return ldexpl(fabsl(fminl(fabs(result), overflow) - fabsl(wanted)), digits - 1 - exponent);
}
