/* Includes the file that TYPED_CASES names once for each of the specification's RMA types, so that
 * a case for many types is ordinary code with lines of its own. That file ends in `#undef TYPE`.
 *
 *   T                   the type
 *   TYPED(shmem, _put)  a name with the type's name inside, such as shmem_int_put
 *   TYPED_CASE(name)    a case for this type, such as name_int
 *   IS_IN(AMO)          for #if: whether the type is in that table of the specification */
#define T TYPE(PICK_TYPE)
#define TYPED(start, end) JOIN(start, TYPE(PICK_NAME), end)
#define TYPED_CASE(name) CASE(TYPED(name, ))
#define IS_IN(table) ((TYPE(PICK_TABLES) & TABLE_##table) == TABLE_##table)

#define PICK_TYPE(type, name, tables) type
#define PICK_NAME(type, name, tables) name
#define PICK_TABLES(type, name, tables) (TABLE_##tables)
#define JOIN(a, b, c) JOIN_EXPANDED(a, b, c)
#define JOIN_EXPANDED(a, b, c) a##b##c

/* Each type names the smallest tables that hold it. Their bits include those of the larger ones. */
#define TABLE_RMA 0
#define TABLE_WAIT 1
#define TABLE_EXTENDED_AMO 2
#define TABLE_AMO (4 | TABLE_WAIT | TABLE_EXTENDED_AMO)
#define TABLE_BITWISE_REDUCE 8
#define TABLE_BITWISE_AMO (16 | TABLE_AMO | TABLE_BITWISE_REDUCE)
#define TABLE_COMPLEX 32

#define TYPE(X) X(float, _float, EXTENDED_AMO)
#include TYPED_CASES
#define TYPE(X) X(double, _double, EXTENDED_AMO)
#include TYPED_CASES
#define TYPE(X) X(long double, _longdouble, RMA)
#include TYPED_CASES
#define TYPE(X) X(char, _char, RMA)
#include TYPED_CASES
#define TYPE(X) X(signed char, _schar, RMA)
#include TYPED_CASES
#define TYPE(X) X(short, _short, WAIT)
#include TYPED_CASES
#define TYPE(X) X(int, _int, AMO)
#include TYPED_CASES
#define TYPE(X) X(long, _long, AMO)
#include TYPED_CASES
#define TYPE(X) X(long long, _longlong, AMO)
#include TYPED_CASES
#define TYPE(X) X(unsigned char, _uchar, BITWISE_REDUCE)
#include TYPED_CASES
#define TYPE(X) X(unsigned short, _ushort, WAIT | TABLE_BITWISE_REDUCE)
#include TYPED_CASES
#define TYPE(X) X(unsigned int, _uint, BITWISE_AMO)
#include TYPED_CASES
#define TYPE(X) X(unsigned long, _ulong, BITWISE_AMO)
#include TYPED_CASES
#define TYPE(X) X(unsigned long long, _ulonglong, BITWISE_AMO)
#include TYPED_CASES
#define TYPE(X) X(int8_t, _int8, BITWISE_REDUCE)
#include TYPED_CASES
#define TYPE(X) X(int16_t, _int16, BITWISE_REDUCE)
#include TYPED_CASES
#define TYPE(X) X(int32_t, _int32, BITWISE_AMO)
#include TYPED_CASES
#define TYPE(X) X(int64_t, _int64, BITWISE_AMO)
#include TYPED_CASES
#define TYPE(X) X(uint8_t, _uint8, BITWISE_REDUCE)
#include TYPED_CASES
#define TYPE(X) X(uint16_t, _uint16, BITWISE_REDUCE)
#include TYPED_CASES
#define TYPE(X) X(uint32_t, _uint32, BITWISE_AMO)
#include TYPED_CASES
#define TYPE(X) X(uint64_t, _uint64, BITWISE_AMO)
#include TYPED_CASES
#define TYPE(X) X(size_t, _size, AMO | TABLE_BITWISE_REDUCE)
#include TYPED_CASES
#define TYPE(X) X(ptrdiff_t, _ptrdiff, AMO)
#include TYPED_CASES
