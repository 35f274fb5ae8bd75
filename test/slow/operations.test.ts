import { testOperations } from "../support/job/operations.js";
import { folderPlace } from "../support/job/places.js";

testOperations(folderPlace);
