package abreast.studies.relay;

/** An answer that says only how the request went. */
record Status(String status) {
  static final Status OK = new Status("ok");
  static final Status ERROR = new Status("error");
}
