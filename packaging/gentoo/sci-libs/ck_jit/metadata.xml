<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE pkgmetadata SYSTEM "https://www.gentoo.org/dtd/metadata.dtd">
<pkgmetadata>
	<!-- maintainer-needed -->
	<use>
		<flag name="rocm">Pull in ROCm, which ck_jit opens at run time</flag>
		<flag name="tools">Build ck-jit and ck-jit-warm</flag>
	</use>
</pkgmetadata>
