from in_process import example as example
from in_process import scripts as scripts
