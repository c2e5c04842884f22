from in_process import scripts as scripts
