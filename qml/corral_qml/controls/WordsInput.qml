import QtQuick

Area {
    inputMethodHints: Qt.ImhSensitiveData | Qt.ImhNoPredictiveText | Qt.ImhNoAutoUppercase
    placeholderText: qsTr("Your 24 words, in order")
    Accessible.name: qsTr("Recovery words")
}
