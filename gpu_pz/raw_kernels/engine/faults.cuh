// What a kernel tells Python when it meets a mistake. _runtime/faults.py reads it.

enum FaultKind : i64 {
  NO_FAULT,
  BAD_ACTION,
  BAD_INDEX,
  WRITE_OUTSIDE_EACH,
  WRITE_WHILE_LOOKING,
  FAILED_ASSERT
};

struct Fault {
  i64 kind;  // Written last: the host reads the record without waiting for the device.
  i64 details[4];
};
