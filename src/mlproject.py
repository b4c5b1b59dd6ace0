"""What MLproject runs.

Python looks for imports beside a script first, so this runs the flexemble of the clone that
`mlflow run` was given. The one installed may be another's, since MLflow reuses environments.
"""

import sys

from flexemble.cli import collect_garbage_rarely, project

if __name__ == "__main__":
    collect_garbage_rarely()
    sys.exit(project.main(sys.argv[1:]))
