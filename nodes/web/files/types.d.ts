/** A result, as `described` in file_routes.py gives it. */
interface Result {
  name: string;
  key: string;
  version: string;
  plays: boolean;
}

/** The names in one folder below the input folder. */
interface Listing {
  root: string;
  folders: string[];
  media: string[];
  edits: string[];
}
