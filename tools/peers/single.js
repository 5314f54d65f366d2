// One request, with the options that k6's manual gives for speed.
import http from 'k6/http';

export const options = { discardResponseBodies: true };

export default function () {
  http.get(__ENV.BASE_URL);
}
